from contract import LearnerContract

from evomarker import FormulaClassifier


class TestContract(LearnerContract):
    learner = FormulaClassifier(max_markers=2)
    cuts_at_half_risk = True
