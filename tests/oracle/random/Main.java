import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Records seeded random networks in float32, with any release from 1.0.0-beta3 on. Takes the archive to write, the first
 * seed and how many seeds to try. Networks that the release itself cannot build or run are left out.
 */
public final class Main {
  public static void main(String[] args) throws IOException {
    List<Case> cases = new ArrayList<>();
    int first = Integer.parseInt(args[1]);
    for (int seed = first; seed < first + Integer.parseInt(args[2]); seed++) {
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
