// A plug-in that throws and catches.
extern "C" int main(int, char **) {
  try {
    throw 42;
  } catch (int caught) {
    return caught;
  }
}
