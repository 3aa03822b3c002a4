import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Records seeded random networks in float32, with any release from 1.0.0-beta3 on. Takes the archive to write, and then
 * seeds or ranges such as 0-23. Networks that the release itself cannot build or run are left out.
 */
public final class Main {
  private static IntStream seedsIn(String range) {
    String[] ends = range.split("-");
    return IntStream.rangeClosed(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]));
  }

  public static void main(String[] args) throws IOException {
    List<Case> cases = new ArrayList<>();
    for (int seed : Arrays.stream(args).skip(1).flatMapToInt(Main::seedsIn).toArray()) {
      try {
        Case drawn = new RandomNetwork(seed).asCase();
        drawn.drawBatch(drawn.network.get(), new Random(seed));
        cases.add(drawn);
      } catch (RuntimeException | LinkageError refused) {
        System.err.println("left out seed " + seed + ": " + refused.getClass().getSimpleName());
      }
    }
    Recorder.write(args[0], cases, null);
  }
}
