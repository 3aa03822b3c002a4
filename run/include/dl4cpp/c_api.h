/* dl4cpp for C99, and for any language that can call C. docs/c.md is its manual.
 *
 * A call that can fail returns a status, and sets its results only on success. No exception leaves a call. Text is
 * UTF-8. Any number of threads may use one model or tensor at once, until it is freed.
 */
#ifndef DL4CPP_C_API_H
#define DL4CPP_C_API_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions only add calls, statuses and fields at the end of dl4cpp_progress. A program works with any library
 * whose version is at least the one that it was built with. */
#define DL4CPP_ABI_VERSION 1
int32_t dl4cpp_abi_version(void);

typedef int32_t dl4cpp_status;
enum {
  DL4CPP_OK = 0,
  DL4CPP_FAILED = 1,
  DL4CPP_BAD_INPUT = 2,
  DL4CPP_UNSUPPORTED = 3,
  DL4CPP_IO_ERROR = 4,
  DL4CPP_NOT_FINITE = 5,
  DL4CPP_OUT_OF_MEMORY = 6,
  DL4CPP_CANCELLED = 7
};

/* Returns the message of this thread's last failure. It lasts until the next one. */
const char* dl4cpp_last_error(void);

/* Frees a text that a call gave. Like the other calls that free, it takes null too. */
void dl4cpp_text_free(char* text);

/* Models */

typedef struct dl4cpp_model dl4cpp_model;

/* Opens a run folder, or a model of any format. */
dl4cpp_status dl4cpp_model_open(const char* path, dl4cpp_model** model);
/* Opens the bytes of a model's file, by way of a temporary one. They are not needed afterwards. */
dl4cpp_status dl4cpp_model_open_bytes(const void* bytes, size_t size, dl4cpp_model** model);
void dl4cpp_model_free(dl4cpp_model* model);

/* Each later call on the model uses at most so many threads. With 0, as at first, it may use all cores. */
dl4cpp_status dl4cpp_model_set_threads(dl4cpp_model* model, int32_t threads);
/* Gives the signature as JSON. */
dl4cpp_status dl4cpp_model_signature(const dl4cpp_model* model, char** json);

/* These give a JSON list with an object for each answer. Rows are a JSON object, or a list of them. */
dl4cpp_status dl4cpp_predict_rows(const dl4cpp_model* model, const char* rows, char** answers);
dl4cpp_status dl4cpp_predict_image(const dl4cpp_model* model, const void* file_bytes, size_t size, char** answers);
dl4cpp_status dl4cpp_predict_text(const dl4cpp_model* model, const char* text, char** answers);

/* Tensors */

typedef struct dl4cpp_tensor dl4cpp_tensor;
struct DLManagedTensorVersioned;

/* Copies values that lie in row-major order. The dtype has NumPy's name, such as "float32". */
dl4cpp_status dl4cpp_tensor_create(const char* dtype, int32_t rank, const int64_t* shape, const void* values,
                                   dl4cpp_tensor** tensor);
/* Takes over a tensor of DLPack 1 in main memory, also if it fails. It copies only values that are not row-major. */
dl4cpp_status dl4cpp_tensor_from_dlpack(struct DLManagedTensorVersioned* given, dl4cpp_tensor** tensor);
/* Gives a view that keeps the values alive until its deleter is called. */
dl4cpp_status dl4cpp_tensor_to_dlpack(const dl4cpp_tensor* tensor, struct DLManagedTensorVersioned** view);
void dl4cpp_tensor_free(dl4cpp_tensor* tensor);

/* What these return lasts as long as the tensor. The values are in row-major order. */
const char* dl4cpp_tensor_dtype(const dl4cpp_tensor* tensor);
int32_t dl4cpp_tensor_rank(const dl4cpp_tensor* tensor);
const int64_t* dl4cpp_tensor_shape(const dl4cpp_tensor* tensor);
const void* dl4cpp_tensor_values(const dl4cpp_tensor* tensor);

/* Passes tensors through the model as they are. Without names, they are the model's own inputs or outputs in order. */
dl4cpp_status dl4cpp_run(const dl4cpp_model* model, size_t input_count, const char* const* input_names,
                         dl4cpp_tensor* const* inputs, size_t output_count, const char* const* output_names,
                         dl4cpp_tensor** outputs);

/* Training */

typedef struct dl4cpp_progress {
  double epochs_done; /* This includes the finished fraction of the present epoch. */
  int64_t epochs;
  double score; /* This is the mean so far in the present epoch. */
} dl4cpp_progress;

/* It is called on the calling thread after each step. Anything but 0 cancels the run. */
typedef int32_t (*dl4cpp_callback)(const dl4cpp_progress* progress, void* context);

/* Trains a YAML file. A run that is cancelled saves a checkpoint in its folder, and goes on from there if `resume` is
 * not 0. The folder, the callback and the place for the model may each be null. */
dl4cpp_status dl4cpp_train(const char* config, const char* folder, int32_t resume, dl4cpp_callback callback,
                           void* context, dl4cpp_model** model);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
