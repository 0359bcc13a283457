# Each learner keeps its paper's fitness. Keys such as fitness.alpha=0.1 can still be set.
name: null
