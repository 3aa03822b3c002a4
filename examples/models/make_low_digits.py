"""Trains low_digits.keras, which tells the digits 0 to 4 apart. Run it from the repository's root, with Keras 3."""

import keras
import numpy as np
from keras import layers

TRAINING_ROWS = 1400  # The example tests on the rest.


def main() -> None:
    keras.utils.set_random_seed(1)
    rows = np.loadtxt("configs/data/digits.csv", delimiter=",", skiprows=1)[:TRAINING_ROWS]
    rows = rows[rows[:, -1] < 5]
    model = keras.Sequential(
        [
            keras.Input((8, 8, 1), name="pixels"),
            layers.Rescaling(1 / 16),
            layers.Conv2D(12, 3, padding="same", activation="relu", name="edges"),
            layers.Conv2D(16, 3, activation="relu", name="strokes"),
            layers.MaxPooling2D(),
            layers.Flatten(name="features"),
            layers.Dense(5, activation="softmax", name="digit"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.005), "categorical_crossentropy")
    model.fit(rows[:, :-1].reshape(-1, 8, 8, 1), keras.utils.to_categorical(rows[:, -1]), epochs=10, verbose=0)
    model.save("examples/models/low_digits.keras")


if __name__ == "__main__":
    main()
