// A library whose function has the name that -DNAME gives.

volatile long plugin_sink;

__attribute__((noipa)) static void NAME(void (*call)(long)) { call(1); plugin_sink++; }
void enter(void (*call)(long)) { NAME(call); plugin_sink++; }
