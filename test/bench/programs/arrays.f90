! arrays allocate|fields: one allocated array, or eight in turn.
program arrays
  implicit none
  type field
    real(8), allocatable :: values(:)
  end type
  type(field) :: fields(8)
  character(16) :: kind
  integer :: i
  call get_command_argument(1, kind)
  do i = 1, merge(8, 1, kind == 'fields')
    allocate(fields(i)%values(merge(6000000, 70000000, kind == 'fields')))
    fields(i)%values = i
  end do
  print *, fields(1)%values(1)
end program
