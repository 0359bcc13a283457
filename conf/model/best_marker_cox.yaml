# Cox regression on the one marker with the strongest log-rank trend. It needs --time.
_target_: evomarker.learners.survival.cox.BestMarkerCox
strata: null
