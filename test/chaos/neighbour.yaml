# A second topology on the same machines. Nothing checks its output.
name: neighbour
spouts: {numbers: {uses: generate, config: {rate: 1}}}
bolts: {out: {uses: file, config: {path: /dev/null}, inputs: [{from: numbers}]}}
