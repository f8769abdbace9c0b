name: taxis

spouts:
  trips:
    uses: file
    config: {path: trips.csv, format: csv}
    # The rows are in no order and span a month, so no day may close before the file ends.
    time: {field: pickup, lag: 40d}

bolts:
  daily:
    uses: window
    parallelism: 3
    config:
      size: 1d
      by: [pickup_borough]
      aggregate: {trips: count, revenue: sum(total)}
    inputs: [{from: trips, grouping: fields, fields: [pickup_borough]}]
  out:
    uses: stdout
    inputs: [{from: daily}]
