! Arrays of each kind. Each element is 10 times its first index in `whole`, plus its second.
module layers
  type :: layer
    real, allocatable :: weights(:, :)
    integer :: fixed(0:1, 0:2)
  end type
contains
  subroutine inside(shaped, bounded, n, sized)
    integer :: n
    real :: shaped(:, :), bounded(0:n), sized(4, *)
    print *, shaped(1, 1), bounded(0), sized(1, 1)  ! stop_here("main")
  end subroutine
end module

program arrays
  use layers
  real, allocatable, target :: whole(:, :)
  real, allocatable :: absent(:, :), empty(:)
  real, pointer :: backwards(:, :), loose(:) => null()
  complex(8) :: waves(-1:0) = [(1, 2), (3, -4)]
  logical :: flags(3) = [.true., .false., .true.]
  type(layer) :: net(2)
  integer :: i, j
  allocate(whole(0:3, 2:4), empty(0))
  forall (i=0:3, j=2:4) whole(i, j) = 10 * i + j
  backwards => whole(3:0:-2, 4:2:-1)
  net(2)%weights = whole
  net(2)%fixed = int(whole(0:1, :))
  call inside(whole(::2, :), whole, 5, whole)
  print *, allocated(absent), associated(loose), waves, flags
end program
