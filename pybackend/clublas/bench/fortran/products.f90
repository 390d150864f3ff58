! Algorithms on device pointers that are mostly small matrix products.
module products
  use device_arrays
  implicit none

contains

  ! n products of blocks, with every size and place drawn anew. Each is added to a block of C.
  subroutine small_products()
    integer, parameter :: least = 20, most = 210
    double precision, allocatable :: host_a(:, :), host_b(:, :), host_c(:, :)
    double precision :: x(n), wanted(n), alpha(n)
    integer(pointer_kind) :: a, b, c
    integer :: sizes(3, n), first(3, n), last(3), step, side

    call random_matrix(host_a, n, n)
    call random_matrix(host_b, n, n)
    call random_matrix(host_c, n, n)
    x = random_vector(n)
    alpha = random_vector(n)
    wanted = matmul(host_c, x)
    do step = 1, n
      do side = 1, 3
        sizes(side, step) = random_integer(least, min(most, n))
        first(side, step) = random_integer(1, n - sizes(side, step) + 1)
      end do
    end do
    a = uploaded(host_a, n)
    b = uploaded(host_b, n)
    c = uploaded(host_c, n)

    call start_after(c)
    do step = 1, n
      associate (i => first(1, step), j => first(2, step), k => first(3, step))
        call cublas_dgemm('N', 'N', sizes(1, step), sizes(2, step), sizes(3, step), alpha(step), at(a, i, k), n, &
                          at(b, k, j), n, 1d0, at(c, i, j), n)
      end associate
    end do
    call stop_after(at(c, first(1, n), first(2, n)))

    call download_and_free(c, host_c, n)
    call cublas_free(a)
    call cublas_free(b)
    do step = 1, n
      last = first(:, step) + sizes(:, step) - 1
      associate (i => first(1, step), j => first(2, step), k => first(3, step))
        wanted(i:last(1)) = wanted(i:last(1)) + alpha(step) &
          * matmul(host_a(i:last(1), k:last(3)), matmul(host_b(k:last(3), j:last(2)), x(j:last(2))))
      end associate
    end do
    call compare(matmul(host_c, x), wanted)
    call report(1, matmul(host_c, x))
  end subroutine

  ! A routine that keeps nothing on the device between its calls. One element of each result is kept for the check.
  subroutine allocate_multiply_free()
    integer, parameter :: rounds = 100
    double precision, allocatable :: host_a(:, :), host_c(:, :), x(:)
    double precision :: alpha(rounds), corners(rounds)
    integer(pointer_kind) :: a, c
    integer :: order, round

    order = near(min(400, scale))
    call random_matrix(host_a, order, order)
    call random_matrix(host_c, order, order)
    alpha = random_vector(rounds)

    call start_clock()
    do round = 1, rounds
      call cublas_init()
      a = allocation(order**2, bytes)
      c = allocation(order**2, bytes)
      call cublas_set_matrix(order, order, bytes, host_a, order, a, order)
      call cublas_dgemm('N', 'T', order, order, order, alpha(round), a, order, a, order, 0d0, c, order)
      call cublas_get_matrix(order, order, bytes, c, order, host_c, order)
      call cublas_free(a)
      call cublas_free(c)
      corners(round) = host_c(order, order)
    end do
    call stop_clock()

    x = random_vector(order)
    call compare(corners, alpha * sum(host_a(order, :)**2))
    call compare(matmul(host_c, x), alpha(rounds) * matmul(host_a, matmul(x, host_a)))
    call report(1, matmul(host_c, x))
  end subroutine

end module
