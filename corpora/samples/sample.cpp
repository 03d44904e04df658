#include <string>
#define LIMIT 3

namespace shapes {
enum Colour { RED, GREEN };

/** A sample class. */
class Box : public std::string {
  public:
    int area(int scale = 1) const { return scale > LIMIT ? 0 : width * scale; }

  private:
    int width;
};
} // namespace shapes
