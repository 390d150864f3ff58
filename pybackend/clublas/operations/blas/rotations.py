"""Makes plane rotations: the only arithmetic that runs on the host."""

from clublas.plans.reals import Real, Reals, real, unit_of

GAMMA = 4096.0


def _length(x: Real, y: Real) -> Real:
    return (x * x + y * y).root()


def rotg(a: Reals, b: Reals, c: Reals, s: Reals) -> None:
    """a becomes r, and b the number from which c and s can be rebuilt."""
    f, g = a[0].widened, b[0].widened
    if not g:
        c[0], s[0], b[0] = 1, 0, 0
    elif not f:
        c[0], s[0], a[0], b[0] = 0, 1, g, 1
    else:
        unit, f_is_larger = unit_of(f, g), abs(f) > abs(g)
        r = _length(f / unit, g / unit).with_sign_of(f if f_is_larger else g)
        cosine, sine = a[0].rounding(f / unit / r), g / unit / r
        c[0], s[0], a[0] = cosine, sine, r * unit
        b[0] = sine if f_is_larger else 1 / cosine if cosine else 1


def _polar(z: Reals) -> tuple[Real, Real, Real, Real]:
    """z as (re + i im) * size * unit."""
    unit = unit_of(z[0], z[1])
    re, im = z[0].widened / unit, z[1].widened / unit
    size = _length(re, im)
    return (re / size, im / size, size, unit) if size else (real(1), real(0), size, unit)


def complex_rotg(a: Reals, b: Reals, c: Reals, s: Reals) -> None:
    if not b[0] and not b[1]:
        c[0], s[0], s[1] = 1, 0, 0
        return
    (f_re, f_im, f_size, f_unit), (g_re, g_im, g_size, g_unit) = _polar(a), _polar(b)
    unit = unit_of(f_unit, g_unit)
    f, g = f_size * (f_unit / unit), g_size * (g_unit / unit)
    r = _length(f, g)
    c[0], s[0], s[1] = f / r, (f_re * g_re + f_im * g_im) * (g / r), (f_im * g_re - f_re * g_im) * (g / r)
    a[0], a[1] = f_re * r * unit, f_im * r * unit


def _rescale(d: Real) -> tuple[Real, float]:
    """d brought between GAMMA^-2 and GAMMA^2, and the factor that its row of H takes in return."""
    factor = 1.0
    while d and d.is_finite and not GAMMA**-2 < abs(d) < GAMMA**2:
        step = GAMMA if abs(d) > 1 else 1 / GAMMA
        d, factor = d / (step * step), factor * step
    return d, factor


def rotmg(d1: Reals, d2: Reals, x1: Reals, y1: Reals, param: Reals) -> None:
    """In the operands' own precision, since rounding decides between the cases. param is flag, h11, h21, h12, h22."""
    w1, w2, x, y, one = d1[0], d2[0], x1[0], y1[0], real(1)
    p1, p2 = w1 * x, w2 * y
    if not p2 and not w1 < 0:
        param[0] = -2
        return
    q1, q2 = p1 * x, p2 * y
    if abs(q1) > abs(q2):
        flag, h = 0, [one, -y / x, p2 / p1, one]
        u = -(h[2] * h[1]) + 1
        exists, new = u > 0, (w1 / u, w2 / u, x * u)
    else:
        flag, h = 1, [p1 / p2, -one, one, x / y]
        u = h[0] * h[3] + 1
        exists, new = not q2 < 0, (w2 / u, w1 / u, y * u)
    if w1 < 0 or not exists:
        d1[0], d2[0], x1[0], param[0], param[1], param[2], param[3], param[4] = 0, 0, 0, -1, 0, 0, 0, 0
        return
    (d1[0], upper), (d2[0], lower) = _rescale(new[0]), _rescale(new[1])
    x1[0] = new[2] * upper
    if (upper, lower) != (1, 1):
        param[0], param[1], param[2], param[3], param[4] = -1, h[0] * upper, h[1] * lower, h[2] * upper, h[3] * lower
    elif flag == 0:
        param[0], param[2], param[3] = 0, h[1], h[2]
    else:
        param[0], param[1], param[4] = 1, h[0], h[3]
