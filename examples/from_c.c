/* Trains a config from C, and predicts a row. Run it from the project's folder. */
#include <dl4cpp/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(dl4cpp_status status) {
  if (status == DL4CPP_OK) return;
  fprintf(stderr, "error: %s\n", dl4cpp_last_error());
  exit(1);
}

static int32_t keepScore(const dl4cpp_progress* progress, void* score) {
  *(double*)score = progress->score;
  return 0;
}

int main(void) {
  double score = 0;
  dl4cpp_model* model = NULL;
  check(dl4cpp_train("configs/iris.yaml", NULL, 0, keepScore, &score, &model));
  printf("The last score was %.3f\n", score);

  char* answers = NULL;
  const char* row = "{\"sepal_length\": 5.1, \"sepal_width\": 3.5, \"petal_length\": 1.4, \"petal_width\": 0.2}";
  check(dl4cpp_predict_rows(model, row, &answers));
  puts(answers);

  dl4cpp_text_free(answers);
  dl4cpp_model_free(model);
  return 0;
}
