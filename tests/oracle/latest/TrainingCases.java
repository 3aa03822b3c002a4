import static org.nd4j.linalg.schedule.ScheduleType.*;

import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.constraint.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.schedule.*;

/** Updaters, schedules, penalties, gradient normalisation, constraints and normalizers. */
final class TrainingCases extends Catalogue {
  private static final InputType ROW = InputType.feedForward(3);

  static void add() {
    updaters();
    schedules();
    penalties();
    limits();
    normalizers();
  }

  private static void updaters() {
    for (IUpdater updater : List.of(new Sgd(0.1), new NoOp(), new Nesterovs(0.1, 0.8), new Adam(0.05, 0.8, 0.9, 1e-3),
        new AMSGrad(0.05, 0.8, 0.5, 1e-3), new AdaMax(0.05, 0.8, 0.9, 1e-3), new Nadam(0.05, 0.8, 0.9, 1e-3),
        new AdaBelief(0.05, 0.8, 0.9, 1e-3), new AdaGrad(0.1, 1e-3), new RmsProp(0.05, 0.8, 1e-3),
        new AdaDelta(0.8, 1e-3))) {
      String name = "updater_" + lower(updater.getClass().getSimpleName());
      trained(name, defaults().updater(updater));
      trained(name + "_from_start", defaults().updater(updater)).withoutUpdaterState();
    }
    trained("bias_updater", defaults().updater(new Adam(0.05)).biasUpdater(new Nesterovs(0.1)));
    stack("updater_per_layer", defaults().updater(new Adam(0.05)), ROW, dense(2), dense(3),
        new DenseLayer.Builder().nOut(2).updater(new Adam(0.01)).build(),
        new DenseLayer.Builder().nOut(2).updater(new Sgd(0.1)).build(), output());
    stack("bias_updater_conv", defaults().updater(new Adam(0.05)).biasUpdater(new AdaGrad(0.1)),
        InputType.convolutional(3, 2, 1), new ConvolutionLayer.Builder(2, 2).nOut(2).build(),
        new BatchNormalization.Builder().build(), output());
    trained("not_mini_batch", defaults().miniBatch(false).l2(0.1));
  }

  private static void schedules() {
    for (ISchedule schedule : List.of(new ExponentialSchedule(ITERATION, 0.2, 0.7),
        new InverseSchedule(ITERATION, 0.2, 0.5, 2), new PolySchedule(ITERATION, 0.1, 2, 3),
        new SigmoidSchedule(ITERATION, 0.2, 0.8, 2), new StepSchedule(ITERATION, 0.2, 0.5, 2),
        new MapSchedule(ITERATION, Map.of(0, 0.2, 2, 0.05)), new CycleSchedule(ITERATION, 0.05, 0.2, 4, 2, 0.5))) {
      trained("schedule_" + lower(schedule.getClass().getSimpleName().replace("Schedule", "")),
          defaults().updater(new Sgd(schedule)));
    }
    // DL4J saves this schedule without its fields.
    trained("unsupported_ramp", defaults().updater(new Sgd(new RampSchedule(new FixedSchedule(0.2), 3))));
    trained("schedule_by_epoch", defaults().updater(new Adam(new ExponentialSchedule(EPOCH, 0.1, 0.5))));
    trained("schedule_momentum", defaults().updater(new Nesterovs(0.1, new StepSchedule(ITERATION, 0.9, 0.5, 2))));
  }

  private static void penalties() {
    trained("l1_l2", defaults().updater(new Adam(0.05)).l1(0.02).l2(0.1));
    trained("l1_l2_bias", defaults().l1Bias(0.02).l2Bias(0.1));
    trained("weight_decay", defaults().updater(new Adam(0.05)).weightDecay(0.1).weightDecayBias(0.2));
    trained("weight_decay_without_rate", defaults().weightDecay(0.1, false));
  }

  private static void limits() {
    for (GradientNormalization kind : GradientNormalization.values()) {
      trained("gradient_" + lower(kind),
          defaults().l2(0.1).gradientNormalization(kind).gradientNormalizationThreshold(0.1));
    }
    stack("gradient_clip_bidirectional",
        defaults().gradientNormalization(GradientNormalization.ClipL2PerLayer).gradientNormalizationThreshold(0.1),
        InputType.recurrent(2, 3), new Bidirectional(new SimpleRnn.Builder().nOut(2).build()), rnnOutput());
    trained("constraint_max_norm", defaults().constrainWeights(new MaxNormConstraint(0.5, 0)));
    trained("constraint_min_max_norm", defaults().constrainWeights(new MinMaxNormConstraint(0.6, 0.7, 1)));
    trained("constraint_unit_norm", defaults().constrainWeights(new UnitNormConstraint(0)));
    trained("constraint_non_negative", defaults().constrainAllParameters(new NonNegativeConstraint()));
    trained("constraint_bias", defaults().constrainBias(new NonNegativeConstraint()));
    stack("constraint_conv", InputType.convolutional(3, 2, 2), new ConvolutionLayer.Builder(2, 2).nOut(2)
        .constrainWeights(new MaxNormConstraint(0.5, 1, 2, 3)).build(), output());
    stack("constraint_recurrent", InputType.recurrent(2, 3),
        new LSTM.Builder().nOut(2).constrainRecurrent(new UnitNormConstraint(1)).build(), rnnOutput());
  }

  private static void normalizers() {
    NormalizerStandardize standardize = new NormalizerStandardize();
    standardize.fitLabel(true);
    NormalizerMinMaxScaler minMax = new NormalizerMinMaxScaler(-1, 2);
    minMax.fitLabel(true);
    trained("normalizer_standardize", defaults()).normalizer(standardize).upTo(Case.Depth.SCORE);
    trained("normalizer_min_max", defaults()).normalizer(minMax).upTo(Case.Depth.SCORE);
    stack("normalizer_sequence", InputType.recurrent(2, 5), rnnOutput())
        .masks(PADDED).normalizer(new NormalizerStandardize()).upTo(Case.Depth.SCORE);
    stack("normalizer_image", InputType.convolutional(2, 2, 3), output())
        .normalizer(new ImagePreProcessingScaler(-1, 1, 4)).upTo(Case.Depth.SCORE);
  }

  private static Case trained(String name, NeuralNetConfiguration.Builder defaults) {
    return stack(name, defaults, ROW, dense(3), output());
  }
}
