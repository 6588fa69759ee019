// Heap COUNT BYTES: keeps that many arrays of that size.
public class Heap {
    public static void main(String[] arguments) {
        byte[][] kept = new byte[Integer.parseInt(arguments[0])][];
        for (int index = 0; index < kept.length; index++) kept[index] = new byte[Integer.parseInt(arguments[1])];
    }
}
