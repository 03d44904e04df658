"""A sample module."""


class Box:
    width = 2

    def area(self, scale: int = 1) -> int:
        return self.width * scale  # A comment
