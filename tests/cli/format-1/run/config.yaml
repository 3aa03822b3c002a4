seed: 7
dtype: float32
model:
  defaults: {l2: 0.001}
  inputs: {input: {type: feed_forward, size: 4}}
  layers:
    - name: dense_1
      type: dense
      inputs: [input]
      n_in: 4
      n_out: 5
      activation: tanh
      has_bias: true
      weight_init: xavier
      bias_init: 0
      l2: 0.001
      has_layer_norm: false
    - name: output_2
      type: output
      inputs: [dense_1]
      loss: mcxent
      n_in: 5
      n_out: 3
      activation: softmax
      has_bias: true
      weight_init: xavier
      bias_init: 0
      l2: 0.001
  outputs: [output_2]
  channels_last_outputs: []
  mini_batch: true
  parameter_order: []
data:
  train:
    format: csv
    path: /tmp/pumps/pumps.csv
    label: [state]
    classes: []
    features: []
    ignore: []
    categorical: []
    inputs: {}
    outputs: {}
    missing: median
    max_categories: 256
    shuffle_buffer: 50000
  validation: {format: split, split: 0.25}
  normalize: [standardize]
train:
  updater:
    type: adam
    learning_rate: {type: cosine, max: 0.1, length: 30, warm_up: 0, min: 0, per: epoch}
    beta1: 0.9
    beta2: 0.999
    epsilon: 1e-08
  batch_size: 8
  accumulate: 1
  epochs: 30
  shuffle: true
  precision: f32
  early_stopping: {patience: 4, min_improvement: 0.05, monitor: score}
  checkpoint: {every_iterations: 11, every_seconds: 60, keep: 100}
