// The `tensorloupe` program. In a package, all the rest of it is in the one library.
extern "C" int tensorloupe_main(int count, char** words);

int main(int count, char** words) { return tensorloupe_main(count, words); }
