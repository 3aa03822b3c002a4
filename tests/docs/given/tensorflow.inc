extern nd::Tensor batch;
extern data::DataSetIterator& iterator;
