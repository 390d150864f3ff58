! Real factorisations on device pointers. Each is checked by its product with a random vector.
module factorisations
  use device_arrays
  implicit none
  integer, parameter :: block = 64

contains

  ! With partial pivoting, right-looking.
  subroutine lu()
    double precision, allocatable :: host(:, :)
    double precision :: x(n), ax(n), pivot(1)
    integer(pointer_kind) :: a
    integer :: pivots(n), first, last, j
    integer, external :: cublas_idamax

    call random_matrix(host, n, n)
    x = random_vector(n)
    ax = matmul(host, x)
    a = uploaded(host, n)

    call start_after(a)
    do first = 1, n, block
      last = min(first + block - 1, n)
      do j = first, last
        pivots(j) = j - 1 + cublas_idamax(n - j + 1, at(a, j, j), 1)
        if (pivots(j) /= j) call cublas_dswap(n, at(a, j, 1), n, at(a, pivots(j), 1), n)
        call cublas_get_vector(1, bytes, at(a, j, j), 1, pivot, 1)
        if (j < n) call cublas_dscal(n - j, 1 / pivot(1), at(a, j + 1, j), 1)
        if (j < last) call cublas_dger(n - j, last - j, -1d0, at(a, j + 1, j), 1, at(a, j, j + 1), n, &
                                       at(a, j + 1, j + 1), n)
      end do
      if (last == n) exit
      call cublas_dtrsm('L', 'L', 'N', 'U', block, n - last, 1d0, at(a, first, first), n, at(a, first, last + 1), n)
      call cublas_dgemm('N', 'N', n - last, n - last, block, -1d0, at(a, last + 1, first), n, &
                        at(a, first, last + 1), n, 1d0, at(a, last + 1, last + 1), n)
    end do
    call stop_after(a)

    call download_and_free(a, host, n)
    do j = 1, n
      if (pivots(j) /= j) ax([j, pivots(j)]) = ax([pivots(j), j])
    end do
    call compare(times_lower(host, times_upper(host, x)), ax)
    call report(1, times_upper(host, x))
  end subroutine

  ! The classical method, which needs a well-conditioned matrix. R's diagonal stays on the host.
  subroutine gram_schmidt()
    double precision, allocatable :: host(:, :), host_r(:, :)
    double precision :: x(n), ax(n), norms(n)
    integer(pointer_kind) :: q, r
    integer :: j
    double precision, external :: cublas_dnrm2

    call random_matrix(host, n, n)
    do j = 1, n
      host(j, j) = 2 * sqrt(dble(n))
    end do
    x = random_vector(n)
    ax = matmul(host, x)
    q = uploaded(host, n)
    r = uploaded(host, n)

    call start_after(r)
    do j = 1, n
      if (j > 1) then
        call cublas_dgemv('T', n, j - 1, 1d0, q, n, at(q, 1, j), 1, 0d0, at(r, 1, j), 1)
        call cublas_dgemv('N', n, j - 1, -1d0, q, n, at(r, 1, j), 1, 1d0, at(q, 1, j), 1)
      end if
      norms(j) = cublas_dnrm2(n, at(q, 1, j), 1)
      call cublas_dscal(n, 1 / norms(j), at(q, 1, j), 1)
    end do
    call stop_after(at(q, n, n))

    allocate (host_r(n, n))
    call download_and_free(q, host, n)
    call download_and_free(r, host_r, n)
    do j = 1, n
      host_r(j, j) = norms(j)
    end do
    call compare(matmul(host, times_upper(host_r, x)), ax)
    call compare(matmul(matmul(host, x), host), x)
    call report(1, matmul(host, x))
  end subroutine

  ! A = U^T U by block rows. Each diagonal block goes to the host to be factored, while the device updates its row.
  subroutine cholesky()
    double precision, allocatable :: host(:, :)
    double precision :: x(n), ax(n), ux(n), diagonal(block, block)
    integer(pointer_kind) :: a
    integer :: j, width, rest

    call random_symmetric(host, 2 + random_vector(n))
    x = random_vector(n)
    ax = matmul(host, x)
    a = uploaded(host, n)

    call start_after(a)
    do j = 1, n, block
      width = min(block, n - j + 1)
      rest = n - j + 1 - width
      if (j > 1) call cublas_dsyrk('U', 'T', width, j - 1, -1d0, at(a, 1, j), n, 1d0, at(a, j, j), n)
      call cublas_get_matrix(width, width, bytes, at(a, j, j), n, diagonal, block)
      if (j > 1 .and. rest > 0) call cublas_dgemm('T', 'N', width, rest, j - 1, -1d0, at(a, 1, j), n, &
                                                  at(a, 1, j + width), n, 1d0, at(a, j, j + width), n)
      call host_cholesky(diagonal(:width, :width))
      call cublas_set_matrix(width, width, bytes, diagonal, block, at(a, j, j), n)
      if (rest > 0) call cublas_dtrsm('L', 'U', 'T', 'N', width, rest, 1d0, at(a, j, j), n, at(a, j, j + width), n)
    end do
    call stop_after(at(a, n, n))

    call download_and_free(a, host, n)
    ux = times_upper(host, x)
    call compare([(dot_product(host(:j, j), ux(:j)), j = 1, n)], ax)
    call report(1, ux)
  end subroutine

end module
