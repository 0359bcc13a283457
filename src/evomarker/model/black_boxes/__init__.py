"""Scorers that are arrays of numbers rather than expressions."""

# The key by which a file names each scorer, with its module and class. The keys are part of the
# file format, and a file can name nothing else. Modules are imported on use, as some are slow.
KINDS = {
    "ancestry": (f"{__name__}.ancestry", "Ancestry"),
    "correlation": (f"{__name__}.correlation", "Correlation"),
    "kernel_machine": (f"{__name__}.kernel_machine", "KernelMachine"),
    "neighbours": (f"{__name__}.neighbours", "Neighbours"),
    "network": (f"{__name__}.network", "Network"),
    "tree_ensemble": (f"{__name__}.tree_ensemble", "TreeEnsemble"),
}
