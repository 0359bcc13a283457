# Boolean GP: the number of misclassified patients.
false_negative_cost: 1.0
false_positive_cost: 1.0
