// The classic example of perf probe. func:4 is the line of the return statement.
int func(int xxx)
{
  int zzz = xxx * 3;
  zzz += 1;
  return zzz + 100;
}

int main(void) {
  for (int i = 1; i <= 10; ++i) func(i);
  return 0;
}
