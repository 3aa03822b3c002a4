// Loads a saved graph of TensorFlow's ops. It links dl4cpp::interop and names nothing in it.
#include <dl4cpp/nd/graph.h>

int main(int argc, char** argv) {
  using namespace dl4cpp;
  if (argc != 2) return 2;
  const nd::Tensor y = nd::Graph::load(argv[1]).result({{"input", nd::ones({2, 4})}});
  return y.shape() == nd::Shape{2, 3} ? 0 : 1;
}
