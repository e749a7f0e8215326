// A library's variable, which the program that uses it takes over.
#ifdef LIBRARY
int setting = 1;
int consult(void) { return setting; }
#else
extern int setting;
int consult(void);
int main(void) {
  setting = 2;
  return consult() - 2;
}
#endif
