calls -i values.rec
