import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Kinds of random array. Values have three decimals, which keeps the fixtures small. */
enum Values {
  REAL, POSITIVE, BINARY, SIGNS,
  /** One-hot along axis 1. */
  CLASSES,
  /** Whole numbers below {@link #INDEX_LIMIT}. */
  INDICES,
  /** The labels of YOLO: about half of the cells have the corners of a box around them, and its class. */
  BOXES;

  static final int INDEX_LIMIT = 3;

  INDArray draw(Random random, int... shape) {
    if (this == BOXES) {
      return boxes(random, shape);
    }
    double[] values = new double[Arrays.stream(shape).reduce(1, Math::multiplyExact)];
    if (this == CLASSES) {
      int positions = values.length / shape[0] / shape[1];
      for (int i = 0; i < shape[0] * positions; i++) {
        values[(i / positions * shape[1] + random.nextInt(shape[1])) * positions + i % positions] = 1;
      }
    } else {
      Arrays.setAll(values, i -> next(random));
    }
    return Nd4j.create(values, shape, 'c');
  }

  private static INDArray boxes(Random random, int... shape) {
    INDArray labels = Nd4j.zeros(shape);
    for (int cell = 0; cell < shape[0] * shape[2] * shape[3]; cell += 1 + random.nextInt(3)) {
      int example = cell / (shape[2] * shape[3]);
      int[] place = {cell % shape[3], cell / shape[3] % shape[2]};
      for (int axis = 0; axis < 2; axis++) {
        double centre = place[axis] + POSITIVE.next(random);
        double half = 0.2 + POSITIVE.next(random);
        labels.putScalar(new int[] {example, axis, place[1], place[0]}, centre - half);
        labels.putScalar(new int[] {example, axis + 2, place[1], place[0]}, centre + half);
      }
      labels.putScalar(new int[] {example, 4 + random.nextInt(shape[1] - 4), place[1], place[0]}, 1);
    }
    return labels;
  }

  double next(Random random) {
    return switch (this) {
      case REAL -> (random.nextInt(2000) - 999) / 1000.0;
      case POSITIVE -> (random.nextInt(900) + 50) / 1000.0;
      case SIGNS -> random.nextInt(2) * 2 - 1;
      case INDICES -> random.nextInt(INDEX_LIMIT);
      default -> random.nextInt(2);
    };
  }

  static int[] shapeOf(INDArray array) {
    return IntStream.range(0, array.rank()).map(axis -> (int) array.size(axis)).toArray();
  }
}
