! What the timed programs share. They know nothing of the library that they are linked to.
! ../harness.py has the arguments and the output. Each pass has its own seed, and its own order n.
module harness
  use iso_fortran_env, only: int64, output_unit
  implicit none
  private
  public :: scale, n, near, run_named, random_vector, random_matrix, random_symmetric, random_integer
  public :: start_clock, stop_clock, compare, report, times_upper, times_lower, host_cholesky

  integer, protected :: scale, n
  integer :: pass
  character(64) :: name
  integer(int64) :: started
  double precision :: seconds, error

contains

  subroutine run_named(run)
    interface
      subroutine run(name)
        character(*), intent(in) :: name
      end subroutine
    end interface
    integer :: argument, words, i

    scale = number(1)
    call random_seed(size=words)
    do argument = 4, command_argument_count()
      call get_command_argument(argument, name)
      do pass = number(2), number(3)
        call random_seed(put=[(104729 * pass + 7919 * i, i = 1, words)])
        n = near(scale)
        error = 0
        call run(name(:index(name, ',') - 1))
      end do
    end do
  end subroutine

  integer function number(argument)
    integer, intent(in) :: argument
    character(16) :: digits
    call get_command_argument(argument, digits)
    read (digits, *) number
  end function

  ! Up to about 3% less than `most`, and unlike the sizes of the four passes before.
  integer function near(most)
    integer, intent(in) :: most
    near = max(2, most - 5 * random_integer(0, most / 160) - mod(pass, 5))
  end function

  ! Uniform in [-1, 1).
  function random_vector(length) result(x)
    integer, intent(in) :: length
    double precision, allocatable :: x(:)
    allocate (x(length))
    call random_number(x)
    x = 2 * x - 1
  end function

  subroutine random_matrix(a, rows, columns)
    double precision, allocatable, intent(out) :: a(:, :)
    integer, intent(in) :: rows, columns
    allocate (a(rows, columns))
    call random_number(a)
    a = 2 * a - 1
  end subroutine

  ! Its eigenvalues are within a half of the given diagonal's elements.
  subroutine random_symmetric(a, diagonal)
    double precision, allocatable, intent(out) :: a(:, :)
    double precision, intent(in) :: diagonal(n)
    integer :: j
    allocate (a(n, n))
    do j = 1, n
      a(j, j) = diagonal(j)
      a(j + 1:, j) = random_vector(n - j) / (2 * n)
      a(j, j + 1:) = a(j + 1:, j)
    end do
  end subroutine

  integer function random_integer(least, most)
    integer, intent(in) :: least, most
    double precision :: fraction
    call random_number(fraction)
    random_integer = least + int(fraction * (most - least + 1))
  end function

  subroutine start_clock()
    call system_clock(started)
  end subroutine

  subroutine stop_clock()
    integer(int64) :: now, rate
    call system_clock(now, rate)
    seconds = dble(now - started) / rate
  end subroutine

  ! A pass's error is the sum over its comparisons, so that a NaN stays.
  subroutine compare(got, wanted)
    double precision, intent(in) :: got(:), wanted(:)
    error = error + norm2(got - wanted) / norm2(wanted)
  end subroutine

  subroutine report(steps, outcome)
    integer, intent(in) :: steps
    double precision, intent(in) :: outcome(:)
    double precision :: direction
    integer(int64) :: now, rate
    direction = dot_product(outcome, random_vector(size(outcome))) / norm2(outcome)
    call system_clock(now, rate)
    print '(2a, 5es26.16e3)', 'timing ', trim(name), seconds / steps, error, norm2(outcome), direction, dble(now) / rate
    flush (output_unit)
  end subroutine

  function times_upper(a, x) result(y)
    double precision, intent(in) :: a(:, :), x(:)
    double precision :: y(size(x))
    integer :: j
    y = 0
    do j = 1, size(x)
      y(:j) = y(:j) + a(:j, j) * x(j)
    end do
  end function

  ! With ones for the diagonal.
  function times_lower(a, x) result(y)
    double precision, intent(in) :: a(:, :), x(:)
    double precision :: y(size(x))
    integer :: j
    y = x
    do j = 1, size(x)
      y(j + 1:) = y(j + 1:) + a(j + 1:, j) * x(j)
    end do
  end function

  ! The upper triangle of a small A becomes U, where A = U^T U.
  subroutine host_cholesky(a)
    double precision, intent(inout) :: a(:, :)
    integer :: i, j
    do j = 1, size(a, 2)
      do i = 1, j - 1
        a(i, j) = (a(i, j) - dot_product(a(:i - 1, i), a(:i - 1, j))) / a(i, i)
      end do
      a(j, j) = sqrt(a(j, j) - dot_product(a(:j - 1, j), a(:j - 1, j)))
    end do
  end subroutine

end module
