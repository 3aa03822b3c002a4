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
  INDICES;

  static final int INDEX_LIMIT = 3;

  INDArray draw(Random random, int... shape) {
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
