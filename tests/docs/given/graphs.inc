extern nd::Graph graph;
extern nd::Variable x, limit;
extern nd::Tensor batch;
extern data::DataSetIterator& iterator;
