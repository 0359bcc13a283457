# The 70-gene method: correlation with a good-prognosis template. It suits continuous log ratios.
_target_: evomarker.learners.baselines.signature.SignatureClassifier
template: null  # a CSV file, names first and values last; by default the training controls' mean
correlation: pearson  # or spearman, as in genefu
cutoff: null  # above it the prognosis is good; by default 0.4 for pearson and 0.3 for spearman
column: null  # a published score to use instead, with its cutoff
high_is: good  # or poor: what a high value of that column means
