# 295 breast cancer patients (van de Vijver 2002, NEJM 347:1999) on the 70 genes of van 't Veer
# (2002, Nature 415:530), read from the survset package (Drysdale 2022; GPLv3).
source: nki70
name: nki70
horizon: 10.3         # years: 74 patients died by then, and 74 were seen alive
censored: weight
