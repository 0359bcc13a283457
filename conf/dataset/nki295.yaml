# The NKI cohort with the clinical table of van de Vijver 2002 (NEJM 347:1999), which survset lacks.
# Give the file with --data: these columns, and the 70 probes' log ratios.
source: file
name: nki295
id: patient_id
target: os_event
time: os_years
horizon: 10.3
ignore:
  - C1fromData # the published score: good prognosis above 0.4
  - in_vantveer_training # 1 for the 61 patients on whom the 70 genes were chosen
  - metastasis_event,metastasis_years,recurrence_free_years,conservFlag,first_series_id
  - C1crossvalid,C1used,node_positive,er_by_array,nih_low_risk,stgallen_low_risk,age,diameter_mm
  - n_positive_nodes,grade,vascular_invasion,chemotherapy,hormonal_therapy,surgery
