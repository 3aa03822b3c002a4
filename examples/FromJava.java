// Trains a config from Java, through JNA, and predicts a row. From the project's folder:
//   java -cp jna.jar FromJava.java PATH/libdl4cpp.so
import com.sun.jna.Callback;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.util.Map;

public class FromJava {
  public interface OnStep extends Callback {
    int invoke(Pointer progress, Pointer context);
  }

  public interface Dl4cpp extends Library {
    int dl4cpp_train(String config, String folder, int resume, OnStep onStep, Pointer context, PointerByReference model);
    int dl4cpp_predict_rows(Pointer model, String rows, PointerByReference answers);
    String dl4cpp_last_error();
    void dl4cpp_text_free(Pointer text);
    void dl4cpp_model_free(Pointer model);

    default void check(int status) {
      if (status != 0) throw new IllegalStateException(dl4cpp_last_error());
    }
  }

  public static void main(String[] arguments) {
    Dl4cpp library = Native.load(arguments[0], Dl4cpp.class, Map.of(Library.OPTION_STRING_ENCODING, "UTF-8"));

    OnStep onStep = (progress, context) -> {
      double epochsDone = progress.getDouble(0);
      if (epochsDone % 10 == 0) System.out.printf("Epoch %.0f: score %.3f%n", epochsDone, progress.getDouble(16));
      return 0;
    };
    PointerByReference model = new PointerByReference();
    library.check(library.dl4cpp_train("configs/iris.yaml", null, 0, onStep, null, model));

    String row = "{\"sepal_length\": 5.1, \"sepal_width\": 3.5, \"petal_length\": 1.4, \"petal_width\": 0.2}";
    PointerByReference answers = new PointerByReference();
    library.check(library.dl4cpp_predict_rows(model.getValue(), row, answers));
    System.out.println(answers.getValue().getString(0, "UTF-8"));

    library.dl4cpp_text_free(answers.getValue());
    library.dl4cpp_model_free(model.getValue());
  }
}
