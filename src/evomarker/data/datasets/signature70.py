"""The 70 probes of the breast cancer signature of van 't Veer et al. (2002, Nature 415:530).

Symbols are those of the genefu package, and some are old: KNTC2 is now NDC80. Positions are
among the 4,919 unnamed probes of SurvSet's DBCD table (Drysdale 2022).
"""

from collections import Counter
from typing import NamedTuple


class Probe(NamedTuple):
    position: int
    name: str
    symbol: str | None


PROBES = (
    Probe(1419, "NM_003748", "ALDH4A1"),
    Probe(1601, "NM_003862", "FGF18"),
    Probe(4639, "Contig32125_RC", None),
    Probe(2640, "U82987", "BBC3"),
    Probe(3424, "AB037863", None),
    Probe(2242, "NM_020974", "SCUBE2"),
    Probe(2592, "Contig55377_RC", "RUNDC1"),
    Probe(1615, "NM_003882", "WISP1"),
    Probe(4892, "NM_000849", "GSTM3"),
    Probe(2042, "Contig48328_RC", "ZNF533"),
    Probe(3282, "Contig46223_RC", "RTN4RL1"),
    Probe(1867, "NM_006117", "PECI"),
    Probe(419, "NM_003239", "TGFB3"),
    Probe(4093, "NM_018401", "STK32B"),
    Probe(1930, "AF257175", "PECI"),
    Probe(379, "AF201951", "MS4A7"),
    Probe(4457, "NM_001282", "AP2B1"),
    Probe(3734, "Contig63102_RC", "LGP2"),
    Probe(3992, "NM_018354", "C20orf46"),
    Probe(2150, "NM_007036", "ESM1"),
    Probe(1903, "NM_004702", "CCNE2"),
    Probe(4121, "Contig2399_RC", "EGLN1"),
    Probe(447, "NM_001809", "CENPA"),
    Probe(3367, "Contig20217_RC", None),
    Probe(1822, "NM_003981", "PRC1"),
    Probe(2499, "NM_007203", None),
    Probe(2751, "NM_006681", "NMU"),
    Probe(2618, "AF055033", "IGFBP5"),
    Probe(3092, "NM_014889", "PITRM1"),
    Probe(1175, "NM_020386", "HRASLS"),
    Probe(4492, "NM_000599", "IGFBP5"),
    Probe(4402, "Contig56457_RC", "C9orf30"),
    Probe(2716, "NM_005915", "MCM6"),
    Probe(4195, "Contig24252_RC", None),
    Probe(3154, "Contig55725_RC", "CDCA7"),
    Probe(1207, "NM_002916", "RFC4"),
    Probe(2148, "NM_014321", "ORC6L"),
    Probe(3208, "NM_006931", "SLC2A3"),
    Probe(2298, "AL080079", "GPR126"),
    Probe(2269, "Contig51464_RC", "FBXO31"),
    Probe(4760, "NM_000788", "DCK"),
    Probe(3316, "NM_016448", "DTL"),
    Probe(499, "X05610", "COL4A2"),
    Probe(2918, "NM_014791", "MELK"),
    Probe(3485, "Contig40831_RC", None),
    Probe(3365, "AK000745", "MTDH"),
    Probe(3595, "NM_015984", "UCHL5"),
    Probe(3443, "NM_016577", "RAB6B"),
    Probe(488, "Contig32185_RC", "GPR180"),
    Probe(1287, "AF052162", "AYTL2"),
    Probe(4227, "AF073519", "SERF1A"),
    Probe(1159, "NM_003607", "CDC42BPA"),
    Probe(1859, "NM_006101", "KNTC2"),
    Probe(1609, "NM_003875", "GMPS"),
    Probe(4642, "Contig25991", "ECT2"),
    Probe(4365, "Contig35251_RC", None),
    Probe(2283, "NM_004994", "MMP9"),
    Probe(4306, "NM_000436", "OXCT1"),
    Probe(4581, "NM_002073", "GNAZ"),
    Probe(4534, "NM_002019", "FLT1"),
    Probe(3824, "NM_000127", "EXT1"),
    Probe(780, "NM_020188", "C16orf61"),
    Probe(3500, "AL137718", "DIAPH3"),
    Probe(3482, "Contig28552_RC", "DIAPH3"),
    Probe(2930, "Contig38288_RC", "QSCN6L1"),
    Probe(2122, "AA555029_RC", None),
    Probe(3168, "NM_016359", "NUSAP1"),
    Probe(4543, "Contig46218_RC", "DIAPH3"),
    Probe(3864, "Contig63649_RC", None),
    Probe(2294, "AL080059", "TSPYL5"),
)

_PROBES_A_SYMBOL = Counter(probe.symbol for probe in PROBES)

# The marker's name in the nki70 cohort: its symbol, or the probe where that is absent or shared.
MARKER_OF_PROBE = {
    name: symbol if symbol and _PROBES_A_SYMBOL[symbol] == 1 else name
    for _, name, symbol in PROBES
}
PROBE_OF_MARKER = {marker: probe for probe, marker in MARKER_OF_PROBE.items()}
