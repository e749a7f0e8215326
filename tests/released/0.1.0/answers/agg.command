agg -i values.rec handle --by comm --histogram call.frame
