seed: 1
dtype: float32
model:
  defaults: {weight_init: xavier, l2: 1e-04}
  inputs: {input: {type: feed_forward, size: 4}}
  layers:
    - name: dense_1
      type: dense
      inputs: [input]
      n_in: 4
      n_out: 16
      activation: relu
      has_bias: true
      weight_init: xavier
      bias_init: 0
      l2: 1e-04
      has_layer_norm: false
    - name: output_2
      type: output
      inputs: [dense_1]
      loss: mcxent
      n_in: 16
      n_out: 3
      activation: softmax
      has_bias: true
      weight_init: xavier
      bias_init: 0
      l2: 1e-04
  outputs: [output_2]
  channels_last_outputs: []
  mini_batch: true
  parameter_order: []
data:
  train:
    format: csv
    path: /tmp/dl4cpp-test-FdsSv2/data/iris.csv
    label: [species]
    classes: []
    features: []
    ignore: []
    categorical: []
    inputs: {}
    outputs: {}
    missing: error
    max_categories: 256
    shuffle_buffer: 50000
  validation: {format: split, split: 0.15}
  test: {format: split, split: 0.2}
  normalize: [standardize]
train:
  updater: {type: adam, learning_rate: 0.01, beta1: 0.9, beta2: 0.999, epsilon: 1e-08}
  batch_size: 16
  accumulate: 1
  epochs: 100
  shuffle: true
  precision: f32
  early_stopping: {patience: 10, min_improvement: 0, monitor: score}
  checkpoint: {every_seconds: 60, keep: 2}
