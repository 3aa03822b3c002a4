extern nd::Tensor a, b, c, x, y, buffer;
extern nd::Tensors batches, results;
void run();
