import java.io.IOException;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Records each layer, vertex and training feature, in float64 unless a case says otherwise. Takes the archive to write
 * and a pattern for the names of the cases.
 */
public final class Main {
  public static void main(String[] args) throws IOException {
    Nd4j.setDefaultDataTypes(DataType.DOUBLE, DataType.DOUBLE);
    FlatCases.add();
    ImageCases.add();
    SequenceCases.add();
    GraphCases.add();
    TrainingCases.add();
    SpecialCases.add();
    Recorder.write(args[0], Catalogue.CASES.stream().filter(subject -> subject.name.matches(args[1])).toList(), null);
  }
}
