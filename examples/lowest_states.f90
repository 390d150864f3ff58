! Finds the lowest states of a particle in a box, by finite elements: H z = e S z, with LAPACK's DSYGVX.
!
!     gfortran lowest_states.f90 $(clublas flags --mode blas) -llapack
!     CLUBLAS_OFFLOAD=large CLUBLAS_PROFILE=1 ./a.out
program lowest_states
  implicit none
  integer, parameter :: dp = kind(1d0), n = 300, states = 4
  real(dp), parameter :: pi = acos(-1d0), step = 1d0 / (n + 1)
  real(dp), allocatable :: h(:, :), s(:, :), z(:, :), work(:)
  real(dp) :: energies(n), exact(states), asked(1), error
  integer :: iwork(5 * n), ifail(n), found, info, i

  allocate (h(n, n), s(n, n), z(n, states), source=0d0)
  do i = 1, n  ! only the lower triangles are read
    h(i, i) = 2 / step
    s(i, i) = 4 * step / 6
    if (i == n) exit
    h(i + 1, i) = -1 / step
    s(i + 1, i) = step / 6
  end do

  call dsygvx(1, 'V', 'I', 'L', n, h, n, s, n, 0d0, 0d0, 1, states, 0d0, found, energies, z, n, &
              asked, -1, iwork, ifail, info)
  allocate (work(int(asked(1))))
  call dsygvx(1, 'V', 'I', 'L', n, h, n, s, n, 0d0, 0d0, 1, states, 0d0, found, energies, z, n, &
              work, size(work), iwork, ifail, info)
  if (info /= 0 .or. found /= states) error stop 'DSYGVX failed'

  exact = [(12 * (sin(i * pi * step / 2) / step)**2 / (2 + cos(i * pi * step)), i = 1, states)]  ! on this mesh
  error = maxval(abs(energies(:states) / exact - 1))
  print '(a, *(f9.4))', 'energies over pi**2:', energies(:states) / pi**2
  print '(a, es9.2)', 'relative error:', error
  if (.not. error < 1d-10) stop 1
end program
