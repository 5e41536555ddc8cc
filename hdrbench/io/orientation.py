"""The eight ways in which a picture can be stored."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Orientation:
    """What makes a stored picture upright, in this order.

    Attributes:
        transposed: Whether rows and columns are swapped.
        upside_down: Whether the rows are then reversed.
        mirrored: Whether the columns are then reversed.
    """

    transposed: bool = False
    upside_down: bool = False
    mirrored: bool = False

    @classmethod
    def from_exif(cls, tag: int) -> Orientation:
        """Translate the orientation tag of EXIF and TIFF.

        Args:
            tag: From 1 to 8. Any other value means upright.

        Returns:
            The orientation.
        """
        return cls(tag in (5, 6, 7, 8), tag in (3, 4, 7, 8), tag in (2, 3, 6, 7))

    def size(self, height: int, width: int) -> tuple[int, int]:
        """Give a picture's size once it is upright.

        Args:
            height: Its height as stored.
            width: Its width as stored.

        Returns:
            Its upright height and width.
        """
        return (width, height) if self.transposed else (height, width)

    def upright(self, picture: np.ndarray) -> np.ndarray:
        """Turn a stored picture upright.

        Args:
            picture: Height × width × channels, of any type.

        Returns:
            A contiguous array, which shares the memory of a picture that was contiguous and upright.
        """
        picture = np.ascontiguousarray(picture)
        pixels = picture.view(f"V{picture[0, 0].nbytes}")  # moved whole, they take a third of the time
        pixels = pixels.swapaxes(0, 1) if self.transposed else pixels
        pixels = pixels[:: -1 if self.upside_down else 1, :: -1 if self.mirrored else 1]
        return np.ascontiguousarray(pixels).view(picture.dtype)
