# Boolean GP: Vanneschi's sensitive variant, where a missed case costs nine false alarms.
false_negative_cost: 0.9
false_positive_cost: 0.1
