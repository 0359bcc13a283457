"""A finished study, as the command line prints it."""

from rich.console import Console

from evomarker.report.found import missed_words
from evomarker.report.render.blocks import Points
from evomarker.report.render.printing import print_blocks
from evomarker.report.study import answer
from evomarker.report.study.checks import permutation_table
from evomarker.report.study.findings import Findings
from evomarker.report.study.papers import paper_section
from evomarker.report.study.questions import question_points
from evomarker.report.study.standings import comparison_table
from evomarker.results.folder import StudyFolder


def print_study(folder: StudyFolder, console: Console) -> None:
    """The paper's tables if any, the comparison, and last the readable model."""
    findings = Findings(folder)
    several = len(findings.standings.order) > 1
    asked = not folder.questions.empty
    blocks = [
        *paper_section(findings).blocks,
        comparison_table([findings.standings]),
        permutation_table(findings),
        answer.leader_words(findings.standings) if several else None,
        question_points(folder.questions, findings.patients_held_out) if asked else None,
        missed_words(findings.held_out(findings.featured)),
        Points("", answer.censoring_caution(folder.check), caution=True),
        *answer.model_blocks(findings),
        answer.performance_words(findings),
    ]
    print_blocks(blocks, console)
