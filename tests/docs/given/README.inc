extern data::Splits digits;
