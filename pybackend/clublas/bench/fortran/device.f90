! The algorithms on device pointers.
program device
  use complex_qr
  use factorisations
  use products
  use vector_loops
  implicit none

  call cublas_init()
  call run_named(run)
  call cublas_shutdown()

contains

  subroutine run(name)
    character(*), intent(in) :: name
    select case (name)
    case ('lu'); call lu()
    case ('gram_schmidt'); call gram_schmidt()
    case ('conjugate_gradients'); call conjugate_gradients()
    case ('column_sweep'); call column_sweep()
    case ('small_products'); call small_products()
    case ('allocate_multiply_free'); call allocate_multiply_free()
    case ('givens'); call givens()
    case ('householder'); call householder()
    case ('cholesky'); call cholesky()
    case ('axpy_chain'); call axpy_chain()
    case default; error stop 'no such algorithm'
    end select
  end subroutine

end program
