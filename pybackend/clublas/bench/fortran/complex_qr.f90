! Householder QR of a complex n x n/4 matrix on device pointers. It calls no function with a complex result, since
! bindings differ in how they return one.
module complex_qr
  use harness
  use device_arrays, only: pointer_kind, allocation, start_after, stop_after
  implicit none
  private
  public :: householder
  integer, parameter :: z = kind(0d0), bytes = 16
  complex(z), parameter :: zero = 0, one = 1

contains

  ! Column j keeps R above the diagonal, and from there down the v of its reflector I - tau v v^H.
  subroutine householder()
    complex(z), allocatable :: host(:, :)
    complex(z) :: x(n / 4), tau(n / 4), ax(n), y(n), rx(n), lead(1)
    double precision :: diagonal(n / 4)
    integer(pointer_kind) :: a, work
    integer :: columns, rows, j
    double precision, external :: cublas_dznrm2

    columns = n / 4
    host = reshape(random_complex(n * columns), [n, columns])
    x = random_complex(columns)
    ax = matmul(host, x)
    a = allocation(n * columns, bytes)
    work = allocation(columns, bytes)
    call cublas_set_matrix(n, columns, bytes, host, n, a, n)

    call start_after(a)
    do j = 1, columns
      rows = n - j + 1
      call cublas_get_vector(1, bytes, at(j, j), 1, lead, 1)
      diagonal(j) = -sign(cublas_dznrm2(rows, at(j, j), 1), real(lead(1)))
      tau(j) = (diagonal(j) - lead(1)) / diagonal(j)
      call cublas_zscal(rows - 1, one / (lead(1) - diagonal(j)), at(j + 1, j), 1)
      call cublas_set_vector(1, bytes, [one], 1, at(j, j), 1)
      if (j == columns) exit
      call cublas_zgemv('C', rows, columns - j, one, at(j, j + 1), n, at(j, j), 1, zero, work, 1)
      call cublas_zgerc(rows, columns - j, -conjg(tau(j)), at(j, j), 1, work, 1, at(j, j + 1), n)
    end do
    call stop_after(at(n, columns))

    call cublas_get_matrix(n, columns, bytes, a, n, host, n)
    call cublas_free(a)
    call cublas_free(work)
    rx = 0
    do j = 1, columns
      rx(:j) = rx(:j) + [host(:j - 1, j) * x(j), diagonal(j) * x(j)]
    end do
    y = rx
    do j = columns, 1, -1
      y(j:) = y(j:) - tau(j) * dot_product(host(j:, j), y(j:)) * host(j:, j)
    end do
    call compare([real(y), aimag(y)], [real(ax), aimag(ax)])
    call report(1, [real(rx), aimag(rx)])

  contains

    integer(pointer_kind) function at(row, column)
      integer, intent(in) :: row, column
      at = a + bytes * (row - 1 + (column - 1) * int(n, pointer_kind))
    end function

  end subroutine

  function random_complex(length) result(x)
    integer, intent(in) :: length
    complex(z), allocatable :: x(:)
    x = random_vector(length)
    x = x + (0, 1) * random_vector(length)
  end function

end module
