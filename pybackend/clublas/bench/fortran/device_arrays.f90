! Device pointers, kept as users of the legacy binding keep them: in 8-byte integers. Every matrix has n rows.
module device_arrays
  use iso_fortran_env, only: pointer_kind => int64
  use harness
  implicit none
  integer, parameter :: bytes = 8

contains

  function allocation(elements, element_bytes) result(address)
    integer, intent(in) :: elements, element_bytes
    integer(pointer_kind) :: address
    integer, external :: cublas_alloc
    if (cublas_alloc(elements, element_bytes, address) /= 0) error stop 'no room on the device'
  end function

  function uploaded(values, columns) result(address)
    integer, intent(in) :: columns
    double precision, intent(in) :: values(n, columns)
    integer(pointer_kind) :: address
    address = allocation(n * columns, bytes)
    call cublas_set_matrix(n, columns, bytes, values, n, address, n)
  end function

  subroutine download_and_free(address, values, columns)
    integer(pointer_kind), intent(in) :: address
    integer, intent(in) :: columns
    double precision, intent(out) :: values(n, columns)
    call cublas_get_matrix(n, columns, bytes, address, n, values, n)
    call cublas_free(address)
  end subroutine

  integer(pointer_kind) function at(matrix, i, j)
    integer(pointer_kind), intent(in) :: matrix
    integer, intent(in) :: i, j
    at = matrix + bytes * (i - 1 + (j - 1) * int(n, pointer_kind))
  end function

  ! Returns when every earlier call is done: the legacy binding waits only in a transfer.
  subroutine wait_for(address)
    integer(pointer_kind), intent(in) :: address
    double precision :: element(1)
    call cublas_get_vector(1, bytes, address, 1, element, 1)
  end subroutine

  subroutine start_after(address)
    integer(pointer_kind), intent(in) :: address
    call wait_for(address)
    call start_clock()
  end subroutine

  subroutine stop_after(address)
    integer(pointer_kind), intent(in) :: address
    call wait_for(address)
    call stop_clock()
  end subroutine

end module
