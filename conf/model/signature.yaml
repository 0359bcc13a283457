# The mean of a few genes minus the mean of a few others, chosen to hold in another cohort.
_target_: evomarker.learners.signature.SignatureClassifier
max_markers: 20
covariates: null  # clinical inputs that the signature adds to; default: dataset.covariates
