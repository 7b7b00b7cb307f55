# From a caller's inputs to a buffer for each parameter. Names are JAX's, so places in them count from 0.

const Leaf = Union{Buffer,Number,AbstractArray{<:Number}}

is_container(value) = value isa Union{NamedTuple,AbstractDict,Tuple} || value isa AbstractVector && !(value isa Leaf)
is_plain(value) = !is_container(value) && !(value isa Union{Pair,AbstractString})

members(container::Union{NamedTuple,AbstractDict}) = pairs(container)
members(container) = (place - 1 => member for (place, member) in enumerate(container))

"The inputs of one call or `bind`, as they are being placed."
struct Placement
    executable::Executable
    inputs::Inputs
    names::Vector{String}
    indices::Dict{String,Int}
    # The names of the kept and the dropped arguments, in the order of the function that JAX exported.
    arguments::Vector{String}
    dropped::Set{String}
    # The names that have a value, with the dropped ones.
    given::Set{String}
end

function Placement(executable::Executable)
    with_signature(executable) do signature
        names = String[listed(:signature_input_count, :signature_input_name, signature);]
        dropped = listed(:signature_dropped_count, :signature_dropped_name, signature)
        positions = listed(:signature_dropped_count, :signature_dropped_position, signature)
        arguments = copy(names)
        for (name, position) in zip(dropped, positions)
            insert!(arguments, position + 1, name)
        end
        indices = Dict(names[index] => index for index in reverse(eachindex(names)))
        return Placement(executable, copy(executable.bound), names, indices, arguments, Set(dropped), Set{String}())
    end
end

function is_open(placement::Placement, name::String)
    name in placement.dropped && return !(name in placement.given)
    return placement.inputs[placement.indices[name], 1] === nothing
end

function some_of(names)
    shown = join(Iterators.take(names, 8), ", ")
    return length(names) > 8 ? "$shown and $(length(names) - 8) more" : shown
end

"The buffer for a replica's input with that index. Both count from 1."
function on_device(executable::Executable, value, index::Int, replica::Int)
    value isa Buffer && return value.handle
    if partitions(executable) > 1
        return spread(executable, LinearIndices(executable.bound)[index, replica] - 1, value)
    end
    target = ask(:executable_device, executable.handle, replica - 1)
    return Buffer(executable.client, value; device=target).handle
end

"A value with a name goes to every replica, so a buffer is copied to the devices of the others."
function on_each_device(executable::Executable, value, index::Int)
    replicas = size(executable.bound, 2)
    if value isa Buffer && replicas > 1 && partitions(executable) == 1
        targets = [ask(:executable_device, executable.handle, replica) for replica in 0:replicas-1]
        return [target == device(value) ? value.handle : copy(value; device=target).handle for target in targets]
    end
    return [on_device(executable, value, index, replica) for replica in 1:replicas]
end

function place_named!(placement::Placement, name::String, value)
    if is_container(value)
        for (key, member) in members(value)
            place_named!(placement, "$name.$key", member)
        end
    elseif name in placement.dropped
        push!(placement.given, name)
    elseif !haskey(placement.indices, name)
        refuse("the program has no parameter $name", "Its parameters are $(some_of(placement.names)).")
    elseif !is_open(placement, name)
        refuse("the parameter $name is given twice", "Give it once.")
    else
        index = placement.indices[name]
        placement.inputs[index, :] = on_each_device(placement.executable, value, index)
    end
end

"Fills the parameters that the files name. `words` are those of the command's `--input`."
function place_files!(placement::Placement, words::Vector{String})
    isempty(words) && return
    arrays = make(:arrays, :arrays_new)
    foreach(word -> call(:arrays_add, arrays, word), words)
    inputs = placement.inputs
    pointers = P[input === nothing ? C_NULL : input.pointer for input in vec(inputs)]
    borrowing(handles_among(inputs)) do
        call(:arrays_upload_some, arrays, placement.executable.handle, pointers, length(pointers))
        for (index, pointer) in enumerate(pointers)
            if inputs[index] === nothing && pointer != C_NULL
                inputs[index] = Handle(:buffer, pointer)
            end
        end
    end
    finalize(arrays)
end

argument_of(name::String) = String(first(split(name, '.')))

"""
The names for values that have none. Arrays stand for parameters. If there is a container among them, each value stands
for a whole argument. Either way, what JAX dropped may be given or left out.
"""
function names_for(placement::Placement, values::Vector, complete::Bool)
    all_open = filter(name -> is_open(placement, name), placement.arguments)
    kept = filter(!in(placement.dropped), all_open)
    # An unused weight went with the rest of its argument, as with a checkpoint.
    closed = setdiff(Set(argument_of.(placement.names)), argument_of.(kept))
    choices = [kept, all_open, filter(name -> !(argument_of(name) in closed), all_open)]
    if any(is_container, values)
        choices = [unique(argument_of.(names)) for names in choices]
    end
    # Only the count tells whether dropped arguments are meant. `bind` may get any count, so there they always are.
    if !complete && length(values) <= length(last(choices))
        return last(choices)[1:length(values)]
    end
    for names in choices
        length(names) == length(values) && return names
    end
    needed = first(choices)
    refuse("$(length(values)) inputs have no name, and $(length(needed)) lack a value: $(some_of(needed))",
           "Give one for each, or write name => value.")
end

is_checkpoint(path::AbstractString) = any(endswith(lowercase(path), ending) for ending in (".safetensors", ".json", ".npz"))

"The executable's bound inputs, with these added. If `complete`, none may then be missing."
function place(executable::Executable, inputs; complete::Bool)
    placement = Placement(executable)
    words = String[]
    unnamed = []
    for input in inputs
        if input isa Pair{<:Any,<:AbstractString}
            push!(words, "$(input.first)=$(input.second)")
        elseif input isa Pair
            place_named!(placement, string(input.first), input.second)
        else
            push!(input isa AbstractString ? words : unnamed, input)
        end
    end
    if !isempty(unnamed) && any(input -> input isa AbstractString && !is_checkpoint(input), inputs)
        refuse("both files and arrays are given without names, so their order is unclear",
               "Write name => value for the one kind or the other.")
    end
    place_files!(placement, words)
    for (name, value) in zip(names_for(placement, unnamed, complete), unnamed)
        place_named!(placement, name, value)
    end
    lacking = filter(name -> is_open(placement, name), placement.names)
    if complete && !isempty(lacking)
        refuse("these parameters lack a value: $(some_of(lacking))", "Give each as name => value.")
    end
    return placement.inputs
end

"Each replica's plain inputs in turn, for the parameters that are not bound."
function place_in_turn(executable::Executable, inputs)
    placed = copy(executable.bound)
    for (slot, input) in zip(findall(isnothing, placed), inputs)
        placed[slot] = on_device(executable, input, slot[1], slot[2])
    end
    return placed
end

"The buffers of a call, in the library's order."
function handles_for_call(executable::Executable, inputs)
    plain = all(is_plain, inputs)
    if plain && length(inputs) == count(isnothing, executable.bound)
        return Handle[handle for handle in vec(place_in_turn(executable, inputs))]
    end
    if plain && with_signature(signature -> ask(:signature_known, signature), executable) == 0
        replicas = size(executable.bound, 2)
        replica_of(index) = (index - 1) * replicas ÷ length(inputs) + 1
        return Handle[on_device(executable, input, index, replica_of(index)) for (index, input) in enumerate(inputs)]
    end
    return Handle[handle for handle in vec(place(executable, inputs; complete=true))]
end
