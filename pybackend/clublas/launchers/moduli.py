"""The moduli of the modular product, and the constants that its kernels derive from them."""

from dataclasses import dataclass
from math import prod

from clublas.precision import Precision

# Pairwise coprime, and as large as a byte allows.
REAL = (256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197)
# -1 has a square root modulo each of these, so a complex product is two real ones.
COMPLEX = (241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97)
SINGLE_COUNT = 8
# Bits in one piece of a long weight. Residues add up to less than 2^13, so a sum of pieces is exact in a double.
PIECE_BITS = 40
# Covers the rounding of a line's norm, and what rounding its elements can add to it: under 2^-14 together.
HEADROOM = 0.99


@dataclass(frozen=True)
class Moduli:
    precision: Precision

    @property
    def values(self) -> tuple[int, ...]:
        values = COMPLEX if self.precision.is_complex else REAL
        return values if self.precision.is_double else values[:SINGLE_COUNT]

    @property
    def planes(self) -> int:
        """How many products of bytes make one product."""
        return len(self.values) * (2 if self.precision.is_complex else 1)

    @property
    def product(self) -> int:
        return prod(self.values)

    @property
    def words(self) -> int:
        """The 32-bit words of an element, once it is an integer."""
        return 2 if self.precision.is_double else 1

    @property
    def bias(self) -> int:
        """Added to such an integer, to make it positive."""
        return 1 << 32 * self.words - 1

    @property
    def largest_square(self) -> float:
        """Of a scaled line's 2-norm. By Cauchy-Schwarz, a product of two lines is then under half of `product`."""
        return HEADROOM * min(self.product // 2, self.bias**2)

    @property
    def roots(self) -> list[int]:
        """What stands for the imaginary unit, for each modulus."""
        is_complex = self.precision.is_complex
        return [next(j for j in range(p) if (j * j + 1) % p == 0) if is_complex else 0 for p in self.values]

    def byte_weights(self, imaginary: bool) -> list[list[int]]:
        """For each modulus and word of an integer: the residues of its four bytes' place values, packed in a word."""
        return [
            [
                sum((root if imaginary else 1) * 256 ** (4 * word + byte) % p << 8 * byte for byte in range(4))
                for word in range(self.words)
            ]
            for p, root in zip(self.values, self.roots, strict=True)
        ]

    def pieces(self, value: int) -> list[float]:
        """Doubles that add up to `value`, largest first, cut at the same bits whatever the value."""
        tops = range(self.product.bit_length(), 0, -PIECE_BITS)
        return [float(value % 2**top - value % 2 ** max(0, top - PIECE_BITS)) for top in tops]

    def limbs(self, value: int) -> list[int]:
        """Its words of 32 bits, lowest first, as many as `product` has."""
        return [value >> shift & 0xFFFFFFFF for shift in range(0, self.product.bit_length(), 32)]

    def weights(self, imaginary: bool) -> list[int]:
        """The Chinese remainder theorem's weight for each modulus.

        A complex result has the residues re + j im and re - j im. Their sum is 2 re and their difference 2 j im,
        and the weights divide those factors out.
        """
        factors = [2 * root if imaginary else 2 if root else 1 for root in self.roots]
        others = [self.product // p for p in self.values]
        return [rest * pow(rest * factor, -1, p) for p, rest, factor in zip(self.values, others, factors, strict=True)]
