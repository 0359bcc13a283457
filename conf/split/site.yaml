# Leave one site out. dataset.site names the column.
kind: site
